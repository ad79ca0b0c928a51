//go:build (amd64 || arm64) && !nocuda

package cuda

import (
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"
)

func loadDriver(name string) (*driver, error) {
	loaded, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver: %w", err)
	}
	d := new(driver)
	for field, function := range reflect.ValueOf(d).Elem().Fields() {
		address, err := purego.Dlsym(loaded, field.Tag.Get("symbol"))
		if err != nil {
			return nil, fmt.Errorf("the NVIDIA driver is too old: %w", err)
		}
		purego.RegisterFunc(function.Addr().Interface(), address)
	}
	return d, nil
}
