package readahead

import "github.com/jackc/pgerrcode"

// An Obstacle is why calls were not read ahead. It holds no row data.
type Obstacle struct {
	// Reason is one of a few labels, which docs/sql.md lists.
	Reason string
	// Cause can follow the word "because".
	Cause string
}

var (
	otherRole      = Obstacle{"other_role", "they are made in a trigger or with another role's rights"}
	noRights       = Obstacle{"no_rights", "the role may not read the tables that their arguments come from"}
	volatile       = Obstacle{"volatile", "an argument is volatile, and so cannot be evaluated ahead"}
	noDerivation   = Obstacle{"no_derivation", "the statement's plan does not show where their arguments come from"}
	unbound        = Obstacle{"no_derivation", "the statement has variables or parameters whose values the proxy cannot see"}
	otherRows      = Obstacle{"no_derivation", "their arguments are not among those that the statement's plan led to"}
	tooLarge       = Obstacle{"too_large", "the statement or its plan is too large to study"}
	oversizedCalls = Obstacle{"oversized_calls", "the arguments of a call exceed 2 KB"}
	outOfOrder     = Obstacle{"out_of_order", "they come in another order than the rows that were read ahead"}
	beyondRows     = Obstacle{"out_of_order", "they come in another order than the rows that were read ahead, or from other rows"}
	notStaged      = Obstacle{"not_staged", "their answers were too long to keep, were of a model not yet in use, or were rolled back"}
)

func hiddenArguments(relation string) Obstacle {
	return Obstacle{"hidden_arguments", "the role may use " + relation + ", which makes calls with arguments that the role may not read"}
}

func failedStep(sqlstate string) Obstacle {
	cause := "a query of read-ahead failed"
	switch sqlstate {
	case pgerrcode.InsufficientPrivilege:
		return noRights
	case pgerrcode.UndefinedColumn, pgerrcode.UndefinedTable:
		return Obstacle{noDerivation.Reason, "their arguments depend on names that mean nothing outside the statement, such as a function's variables (SQLSTATE " + sqlstate + ")"}
	case pgerrcode.ConfigurationLimitExceeded:
		cause = "the rows to read ahead exceed temp_file_limit"
	}
	return Obstacle{"step_failed", cause + " (SQLSTATE " + sqlstate + ")"}
}
