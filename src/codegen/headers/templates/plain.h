/* @TITLE@ */
#ifndef @GUARD@
#define @GUARD@

@INCLUDES@#include <CL/cl.h>

@C@

@GENERATED@
@END_C@

#endif
