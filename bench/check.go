package main

// A failure ends the current job, as t.Fatal ends a test. The other jobs still run.
type failure struct{ err error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// attempt gives the error with which check ended the work, if it did.
func attempt(work func()) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case failure:
			err = value.err
		default:
			panic(value)
		}
	}()
	work()
	return nil
}
