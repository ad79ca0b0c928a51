//go:build cudatoolkit

package cuda

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ebitengine/purego"
)

// standIn steers testdata/standin/libcuda.cc.
var standIn struct {
	failAfter      func(calls int32, persist bool)
	corrupt        func(on bool)
	launches, held func() int32
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pgtags-cuda-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	library = filepath.Join(dir, library)
	if err := loadStandIn(); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func loadStandIn() error {
	// Fortified longjmp refuses to change stacks.
	err := compile("-shared", "-fPIC", "-O1", "-U_FORTIFY_SOURCE", "-fsanitize=undefined", "-fno-sanitize-recover",
		"-o", library, "testdata/standin/libcuda.cc")
	if err != nil {
		return err
	}
	loaded, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&standIn.failAfter, loaded, "standin_fail_after")
	purego.RegisterLibFunc(&standIn.corrupt, loaded, "standin_corrupt")
	purego.RegisterLibFunc(&standIn.launches, loaded, "standin_launches")
	purego.RegisterLibFunc(&standIn.held, loaded, "standin_held")
	return nil
}

// compile runs the C++ compiler with the toolkit's headers in reach.
func compile(args ...string) error {
	headers, _ := filepath.Glob(filepath.Join(os.Getenv("CUDA_HOME"), "targets/*/include"))
	if len(headers) == 0 {
		return fmt.Errorf("CUDA_HOME=%q is not a CUDA toolkit; see docs/internals/gpu.md", os.Getenv("CUDA_HOME"))
	}
	output, err := exec.Command("g++", append([]string{"-std=c++17", "-I.", "-I" + headers[0]}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("g++: %w\n%s", err, output)
	}
	return nil
}
