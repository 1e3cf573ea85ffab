"""The plugins that ship with latentia. They register as any other package would."""
