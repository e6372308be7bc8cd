/* Makes the library that it is linked into depend on layer.dll. */
int __stdcall clDeinitLayer(void);
int(__stdcall *const needed)(void) = clDeinitLayer;
