"""Object detection with Darknet's YOLO models."""
