"""What coordinators and workers share: the data, the job, training and the wire."""

VERSION = "0.1.0"
