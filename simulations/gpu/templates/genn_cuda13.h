// GeNN 4.9 calls cuCtxCreate with the three arguments that it took before CUDA 13.
#include <cuda.h>
#if CUDA_VERSION >= 13000
#undef cuCtxCreate
#define cuCtxCreate(context, flags, device) cuCtxCreate_v4(context, nullptr, flags, device)
#endif
