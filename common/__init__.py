"""What coordinators and workers share: the data, the job, training and the wire."""

VERSION = "0.2.0"
