# The settings of detector.service. The keys are the flags of `detector serve --help`, without their dashes.
# After a change: sudo systemctl restart detector

port: 32168

# Only this machine can connect. To serve others, give 0.0.0.0, and set a key.
bind: 127.0.0.1

# The file holds the key that clients must give. Let only root and the group `detector` read it.
# api_key_file: /etc/detector/key

# The words that `detector serve` takes; the first model is the default. Without any, the built-in model runs.
# Relative paths start in /etc/detector. The service cannot see /home or /root.
# models:
#   - yolo11n.onnx
#   - plates=/srv/models/best.onnx
