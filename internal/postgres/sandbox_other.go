//go:build !unix

package postgres

import (
	"errors"
	"syscall"
)

func unprivilegedAccount() (*account, error) {
	return nil, errors.New("a private Postgres needs Linux, macOS or another Unix; on Windows, use WSL")
}

func processAttributes(int, *account) *syscall.SysProcAttr {
	return nil
}
