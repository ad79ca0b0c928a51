package cuda

import (
	"fmt"
	"sync"
	"unsafe"
)

// The types of cuda.h.
type (
	result        uint32  // CUresult
	handle        uintptr // a context, module, function or stream
	devicePointer uint64  // CUdeviceptr
)

const (
	hostAllocDeviceMap = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	streamNonBlocking  = 1 // CU_STREAM_NON_BLOCKING
)

// driver holds the functions of libcuda, each tagged with the symbol that cuda.h maps it to.
type driver struct {
	Init           func(flags uint32) result                            `symbol:"cuInit"`
	GetErrorString func(code result, text **byte) result                `symbol:"cuGetErrorString"`
	DeviceGet      func(device *int32, ordinal int32) result            `symbol:"cuDeviceGet"`
	DeviceGetName  func(name *byte, size int32, device int32) result    `symbol:"cuDeviceGetName"`
	ContextRetain  func(context *handle, device int32) result           `symbol:"cuDevicePrimaryCtxRetain"`
	ContextRelease func(device int32) result                            `symbol:"cuDevicePrimaryCtxRelease_v2"`
	ContextSet     func(context handle) result                          `symbol:"cuCtxSetCurrent"`
	ContextWait    func() result                                        `symbol:"cuCtxSynchronize"`
	ModuleLoad     func(module *handle, image unsafe.Pointer) result    `symbol:"cuModuleLoadData"`
	ModuleUnload   func(module handle) result                           `symbol:"cuModuleUnload"`
	ModuleFunction func(out *handle, module handle, name string) result `symbol:"cuModuleGetFunction"`
	StreamCreate   func(stream *handle, flags uint32) result            `symbol:"cuStreamCreate"`
	StreamDestroy  func(stream handle) result                           `symbol:"cuStreamDestroy_v2"`
	StreamWait     func(stream handle) result                           `symbol:"cuStreamSynchronize"`

	Alloc       func(out *devicePointer, size uint64) result                       `symbol:"cuMemAlloc_v2"`
	Free        func(memory devicePointer) result                                  `symbol:"cuMemFree_v2"`
	HostAlloc   func(out *unsafe.Pointer, size uint64, flags uint32) result        `symbol:"cuMemHostAlloc"`
	HostFree    func(memory unsafe.Pointer) result                                 `symbol:"cuMemFreeHost"`
	HostAddress func(out *devicePointer, host unsafe.Pointer, flags uint32) result `symbol:"cuMemHostGetDevicePointer_v2"`

	Copy      func(to devicePointer, from unsafe.Pointer, size uint64) result                `symbol:"cuMemcpyHtoD_v2"`
	CopyAsync func(to devicePointer, from unsafe.Pointer, size uint64, stream handle) result `symbol:"cuMemcpyHtoDAsync_v2"`

	Launch func(function handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream handle, parameters, extra *unsafe.Pointer) result `symbol:"cuLaunchKernel"`
}

// library is the driver's name for the dynamic loader.
var library = "libcuda.so.1"

// sharedDriver is never unloaded.
var sharedDriver = sync.OnceValues(func() (*driver, error) { return loadDriver(library) })

// check turns a failed step into an error in the driver's own words.
func (d *driver) check(step string, code result) error {
	if code == 0 {
		return nil
	}
	var text *byte
	if d.GetErrorString(code, &text) != 0 {
		return fmt.Errorf("%s: CUDA error %d", step, code)
	}
	return fmt.Errorf("%s: %s (CUDA error %d)", step, goString(text), code)
}

func goString(text *byte) string {
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}
