"""W&B transaction logs. Field numbers are those of the .proto files of the client."""
