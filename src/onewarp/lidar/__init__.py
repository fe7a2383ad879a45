"""All that is 3D: boxes, scenes, operators, readers, batches, recipes and views."""
