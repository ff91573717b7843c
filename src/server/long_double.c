/* Adds two numbers as HINCRBYFLOAT does: in long double, with the server's parser and printer. */

#include <math.h>
#include <stddef.h>

typedef int parser(const void *string, long double *value);
typedef void *printer(void *context, long double value, int human_friendly);

/* The module API, filled in by the redis-module crate. */
extern parser *RedisModule_StringToLongDouble;
extern printer *RedisModule_CreateStringFromLongDouble;

/* The values of `fault`; float.rs has the same. */
enum { BAD_INCREMENT = 1, ENDLESS_INCREMENT, BAD_VALUE, ENDLESS_SUM };

/* Returns the sum as a new string, or NULL with `fault` set. */
void *shardhash_add_floats(const void *value, const void *increment, int *fault) {
    long double sum, step;
    if (RedisModule_StringToLongDouble(increment, &step) != 0) *fault = BAD_INCREMENT;
    else if (!isfinite(step)) *fault = ENDLESS_INCREMENT;
    else if (RedisModule_StringToLongDouble(value, &sum) != 0) *fault = BAD_VALUE;
    else if (!isfinite(sum + step)) *fault = ENDLESS_SUM;
    else return RedisModule_CreateStringFromLongDouble(NULL, sum + step, 1);
    return NULL;
}
