# YOLOv3 on a narrow MobileNet, with anchors for small images. ppdet runs Gt2YoloTarget.
_BASE_: [data.yml]
architecture: YOLOv3

YOLOv3: {backbone: MobileNet, neck: YOLOv3FPN, yolo_head: YOLOv3Head, post_process: BBoxPostProcess}
MobileNet: {scale: 0.25, feature_maps: [4, 6, 13]}
YOLOv3Head:
  anchors: &anchors [[4, 4], [6, 10], [10, 6], [12, 12], [14, 24], [24, 14], [28, 28], [44, 44], [72, 72]]
  anchor_masks: &masks [[6, 7, 8], [3, 4, 5], [0, 1, 2]]
  loss: YOLOv3Loss
BBoxPostProcess: {decode: {name: YOLOBox}, nms: {name: MultiClassNMS}}

TrainReader:
  sample_transforms:
    - Decode: {}
    - Mixup: {}
    - RandomDistort: {}
    - RandomExpand: {ratio: 1.5}
    - RandomCrop: {}
    - RandomFlip: {}
  batch_transforms:
    - BatchRandomResize: {target_size: [96, 128], keep_ratio: false, random_interp: true}
    - NormalizeBox: {}
    - PadBox: {num_max_boxes: 50}
    - BboxXYXY2XYWH: {}
    - NormalizeImage: {}
    - Permute: {}
    - Gt2YoloTarget: {anchors: *anchors, anchor_masks: *masks, downsample_ratios: [32, 16, 8]}
  batch_size: 4
  mixup_epoch: 0
