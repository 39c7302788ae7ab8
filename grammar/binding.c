// The Python module that hands the parser to py-tree-sitter.

#include <Python.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

typedef struct TSLanguage TSLanguage;

const TSLanguage *tree_sitter_flow(void);

static PyObject *language(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(arguments)) {
  return PyCapsule_New((void *)tree_sitter_flow(), "tree_sitter.Language", NULL);
}

// A tree lives in the C heap, which Python's own objects do not reuse, and glibc keeps.
static PyObject *release_freed_memory(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(arguments)) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  return Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"release_freed_memory", release_freed_memory, METH_NOARGS, "Give it back to the system."},
    {"language", language, METH_NOARGS, "The tree-sitter language of Flow."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "_grammar",
    .m_methods = methods,
};

PyMODINIT_FUNC PyInit__grammar(void) { return PyModuleDef_Init(&module); }
