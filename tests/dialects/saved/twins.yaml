onewarp: 1
train:
  pipeline:
  - Mirror: {}
  - Mirror:
      vertical: true
      keypoint_order: [1, 0]
      boxes: enclose
      p: 0.7
  - Stretch:
      size: [3, 4]
  - Stretch:
      size: [2, 3]
      interpolation: nearest
      epochs: {start: 1, stop: 3}
  - CastImage: {}
  - EigenLighting:
      eigval: [55, 5, 1]
      eigvec:
      - [-0.5, 0.7, 0.4]
      - [-0.6, 0, -0.8]
      - [-0.6, -0.7, 0.4]
  - Standardize: {scale: 0.00392156862745098}
  - Standardize:
      mean: [0.5, 0.4, 0.3]
      std: 0.2
  - ReadAs: {box_format: cxcywh}
  - ReadAs: {layout: CHW, normalized: true}
