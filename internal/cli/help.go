package cli

// Kong prints these paragraphs under a command's summary, and docs/commands.md is generated from both.

func (*demoCommand) Help() string {
	return `On a terminal the demo serves until you press Ctrl-C, and then deletes its database. It uses the Postgres in
PGTAGS_POSTGRES_BIN, or else the newest installed one of version 15 or later, or else downloads one into your cache.
Under root, Postgres runs as the user nobody. On Windows, use WSL.`
}

func (*migrateDownCommand) Help() string {
	return `This fails if a view or another object of yours depends on the functions.`
}

func (*importCommand) Help() string {
	return `Either every row is loaded or none is. A file that you import twice is in the table twice.
A new table gets a primary key id (or row_id, if the file has an id), and keeps the file's other columns as text.
In an existing table, columns that the file lacks get their defaults, and ids from the file do not advance the sequence.`
}

func (*trainCommand) Help() string {
	return `Without --dev, a twentieth of the rows (at most 20,000) are held out to calibrate and test the model.
With fewer than 1,000 rows none are, so its scores may be far too sure. A failed run leaves an earlier --out as it was.
To resume from --checkpoint, the rows must come in the same order, so give a query an ORDER BY.`
}

func (*predictCommand) Help() string {
	return `The new column is called predicted, and holds an array as Postgres writes one, with the best tag first.
At a bad row the command fails, having written the rows before it.`
}

func (*experimentRunCommand) Help() string {
	return `Run the same command again to resume it, or to add runs or architectures.`
}

func (*completionCommand) Help() string {
	return `In bash or zsh, load it with source <(pgtags completion SHELL). In fish, pipe it to source.`
}
