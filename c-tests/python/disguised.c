/* Python, linked to its shared library, but claiming another VERSION, or to be a DEBUG build. */

int Py_BytesMain(int count, char **words);

#ifdef VERSION
const char *Py_GetVersion(void) {
    return VERSION;
}
#else
void _Py_NegativeRefcount(void) {}
#endif

int main(int count, char **words) {
    return Py_BytesMain(count, words);
}
