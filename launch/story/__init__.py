"""The whole story in MuJoCo: record a drive, teach a concept from it, and keep off that."""
