"""The command line. Commands import the toolkit only when they run, so that --help is quick."""
