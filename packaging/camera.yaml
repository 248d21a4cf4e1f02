# Settings for detector-camera@NAME.service, to be copied to /etc/detector/NAME.yaml.
# The keys are the flags of `detector demo --help`, without their dashes.
# Relative paths start in /var/lib/detector/NAME, which the service may write to.

events: events.csv

# To watch at http://localhost:8090/view:
# mjpeg_port: 8090

# To record in files of ten minutes, and keep the last day's:
# out_filename: recording.mp4
# segment_sec: 600
# keep_segments: 144

sources:
  - name: gate
    source: rtsp://user:password@camera.example/live
    classes: [car, person]
    count_line:
      entrance: [0, 0.5, 1, 0.5]
