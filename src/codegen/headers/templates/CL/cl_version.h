/* CL_TARGET_OPENCL_VERSION hides what came later, and quiets the warnings about what was retired later. */
#ifndef __CL_VERSION_H
#define __CL_VERSION_H

@GENERATED@

#endif
