"""Other libraries' environments behind the protocol. Each library is imported when it is used."""
