# PP-YOLOE at the width and depth of its size s, on small images.
_BASE_: [data.yml]
architecture: YOLOv3
depth_mult: 0.33
width_mult: 0.5

YOLOv3: {backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}
CSPResNet: {return_idx: [1, 2, 3], use_large_stem: true}
CustomCSPPAN: {out_channels: [768, 384, 192], act: swish, spp: true}
PPYOLOEHead:
  static_assigner_epoch: 100
  static_assigner: {name: ATSSAssigner, topk: 9}
  assigner: {name: TaskAlignedAssigner}
  nms: {name: MultiClassNMS}

TrainReader:
  sample_transforms:
    - Decode: {}
    - RandomDistort: {}
    - RandomExpand: {ratio: 1.5}
    - RandomCrop: {}
    - RandomFlip: {}
  batch_transforms:
    - BatchRandomResize: {target_size: [96, 128], keep_ratio: false, random_interp: true}
    - NormalizeImage: {norm_type: none}
    - Permute: {}
    - PadGT: {}
  batch_size: 4
