# The dataset that `onewarp demo` generates.
num_classes: 6

TrainDataset:
  name: COCODataSet
  image_dir: images
  anno_path: instances.json
  data_fields: [image, gt_bbox, gt_class, is_crowd]
