/* clshim's own calls. A program that makes them must be linked to clshim, or look them up at run time. */
#ifndef CLSHIM_H
#define CLSHIM_H

#include <CL/cl_platform.h>

@C@

/* The library's version, such as "0.1.0". The string is never freed. */
const char *CL_API_CALL clshim_version(void);

/* Puts a line of the program's own among the calls. */
void CL_API_CALL clshim_marker(const char *text);

/* Names the calls that this thread makes until the matching end. Ranges nest. */
void CL_API_CALL clshim_range_begin(const char *name);
void CL_API_CALL clshim_range_end(void);

/* Stops the log and the recording for the whole process, and starts them again. Calls are forwarded all the while. */
void CL_API_CALL clshim_pause(void);
void CL_API_CALL clshim_resume(void);

/* Opens and closes the window of `clshim capture --on-request`, for the whole process. Otherwise they do nothing. */
void CL_API_CALL clshim_capture_begin(void);
void CL_API_CALL clshim_capture_end(void);
@END_C@

#endif
