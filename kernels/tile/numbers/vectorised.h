// TILEYARD_VECTORISED compiles a function once for each width of vector, and picks one when the program
// loads.
#pragma once

// The thread sanitizer crashes in the resolver, which runs before it starts. Clang cannot clone a template.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TILEYARD_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define TILEYARD_VECTORISED
#endif
