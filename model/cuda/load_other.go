//go:build !linux || !(amd64 || arm64) || nocuda

package cuda

import "errors"

func loadDriver(string) (*driver, error) {
	return nil, errors.New("this build has no CUDA back end, which needs Linux on amd64 or arm64 and no nocuda tag")
}
