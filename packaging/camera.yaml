# Settings for detector-camera@NAME.service, to be copied to /etc/detector/NAME.yaml.
# The keys are the flags of `detector demo --help`, without their dashes.
