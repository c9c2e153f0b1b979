// The checks that the tests in C and in C++ share.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                         \
  do {                                                                                           \
    if (!(condition)) {                                                                          \
      fprintf(stderr, "%s:%d: failed: %s\nThe last error: %s\n", __FILE__, __LINE__, #condition, \
              dormouse_last_error());                                                            \
      abort();                                                                                   \
    }                                                                                            \
  } while (0)

#define OK(call) CHECK((call) == DORMOUSE_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(dormouse_last_error(), words))
#define INVALID(call, words) FAILS(call, DORMOUSE_INVALID, words)
