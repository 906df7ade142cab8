"""What coordinators and workers share: the data, the job, training and the wire."""

VERSION = "0.3.0"
