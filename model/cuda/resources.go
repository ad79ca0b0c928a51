package cuda

import (
	"slices"
	"unsafe"
)

// resources acquires things from the driver and remembers how to give them back.
// After a failure it acquires nothing more, so a caller checks err once, at the end.
// The calling thread must have the context current.
type resources struct {
	*driver
	err      error
	releases []func() result
}

// acquire runs one step. release may be nil.
func (r *resources) acquire(step string, call, release func() result) {
	if r.err != nil {
		return
	}
	r.err = r.check(step, call())
	if r.err == nil && release != nil {
		r.releases = append(r.releases, release)
	}
}

// release gives everything back, and returns the first failure.
func (r *resources) release() (err error) {
	for _, release := range slices.Backward(r.releases) {
		if code := release(); err == nil {
			err = r.check("release the GPU", code)
		}
	}
	r.releases = nil
	return err
}

func (r *resources) kernel(name string) (function handle) {
	var module handle
	r.acquire("load the kernel",
		func() result { return r.ModuleLoad(&module, unsafe.Pointer(&slices.Clone(fatbin)[0])) }, // the clone is aligned
		func() result { return r.ModuleUnload(module) })
	r.acquire("find the kernel", func() result { return r.ModuleFunction(&function, module, name) }, nil)
	return function
}

func (r *resources) stream() (stream handle) {
	r.acquire("create a stream",
		func() result { return r.StreamCreate(&stream, streamNonBlocking) },
		func() result { return r.StreamDestroy(stream) })
	return stream
}

func (r *resources) allocate(size uint64) (memory devicePointer) {
	r.acquire("allocate GPU memory",
		func() result { return r.Alloc(&memory, size) },
		func() result { return r.Free(memory) })
	return memory
}

// upload may return while the copy is in flight.
func upload[T any](r *resources, values []T) devicePointer {
	if len(values) == 0 {
		return 0
	}
	size := bytesOf[T](len(values))
	memory := r.allocate(size)
	r.acquire("upload the weights", func() result { return r.Copy(memory, unsafe.Pointer(&values[0]), size) }, nil)
	return memory
}

// pin allocates host memory that the GPU can reach, and returns its address on both sides.
func pin[T any](r *resources, count int) (values []T, address devicePointer) {
	var memory unsafe.Pointer
	r.acquire("allocate pinned memory",
		func() result { return r.HostAlloc(&memory, bytesOf[T](count), hostAllocDeviceMap) },
		func() result { return r.HostFree(memory) })
	r.acquire("map pinned memory", func() result { return r.HostAddress(&address, memory, 0) }, nil)
	if r.err != nil {
		return nil, 0
	}
	return unsafe.Slice((*T)(memory), count), address
}
