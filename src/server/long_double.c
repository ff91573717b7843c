/* Adds two numbers as HINCRBYFLOAT does: in long double, with the server's parser and printer. */

#include <math.h>
#include <stddef.h>

/* The redis-module crate fills this in. It leaves out the two functions below. */
extern int (*RedisModule_GetApi)(const char *name, void *function);
static int (*parse)(const void *string, long double *value);
static void *(*print)(void *context, long double value, int human_friendly);

/* The values of `fault`; float.rs has the same. */
enum { BAD_INCREMENT = 1, ENDLESS_INCREMENT, BAD_VALUE, ENDLESS_SUM };

/* Returns the sum as a new string, or NULL with `fault` set. */
void *shardhash_add_floats(const void *value, const void *increment, int *fault) {
    long double sum, step;
    if (!parse) {
        RedisModule_GetApi("RedisModule_StringToLongDouble", &parse);
        RedisModule_GetApi("RedisModule_CreateStringFromLongDouble", &print);
    }
    if (parse(increment, &step) != 0) *fault = BAD_INCREMENT;
    else if (!isfinite(step)) *fault = ENDLESS_INCREMENT;
    else if (parse(value, &sum) != 0) *fault = BAD_VALUE;
    else if (!isfinite(sum + step)) *fault = ENDLESS_SUM;
    else return print(NULL, sum + step, 1);
    return NULL;
}
