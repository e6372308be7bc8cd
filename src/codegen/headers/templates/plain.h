/* @TITLE@ */
#ifndef @GUARD@
#define @GUARD@

@INCLUDES@#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
