"""What travels between machines: messages, their encoding, keys and sockets."""
