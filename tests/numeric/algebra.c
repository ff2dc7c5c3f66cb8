#include <stdlib.h>
#include <string.h>

#include "algebra.h"
#include "hidden.h"

struct engine_st { side side; };
struct vector_st { size_t n; kind k; long count[2]; long long items[2][8]; };
struct team_st { int blocks; }; /* with -1 it does not, and returns DONE all the same */

static const size_t SIZES[] = {2, 2, 4, 8, 8, 4, 1};
static _Thread_local int depth, is_waiting;

status create(engine *made) { return *made = calloc(1, sizeof **made), DONE; }
status create_on_host(engine *made) { return create(made); }
status rebuild(engine e) { return DONE; }
status destroy(engine e) { return e->side == ON_HOST ? free(e), DONE : WRONG; }
status use_stream(engine e, size_t stream) { return DONE; }
status set_side(engine e, side s) { return e->side = s, DONE; }
status get_side(engine e, side *s) { return *s = e->side, DONE; }
status set_workspace(engine e, void *workspace, size_t size) { return size == 1 ? WRONG : DONE; }
status configure(engine e, const config *c) { return c->size == sizeof *c ? DONE : WRONG; }

status total(way w, int m, int n, const float *a, int lda, float *sum)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) *sum += a[w ? j + i * lda : i + j * lda];
    return DONE;
}

status factor(char job, int n, float *u) { return job == 'A' || job == 'N' ? DONE : WRONG; }

status scale(engine e, int n, const float *alpha, float *x)
{
    while (n-- > 0) x[n] *= *alpha;
    return DONE;
}

status dot(engine e, int n, const pair *x, const pair *y, pair *result)
{
    *result = (pair){0, 0};
    for (; n-- > 0; x++, y++) {
        result->re += x->re * y->re - x->im * y->im;
        result->im += x->re * y->im + x->im * y->re;
    }
    return DONE;
}

status swap_ends(engine e, double *ends)
{
    double first = ends[0];
    return ends[0] = ends[1], ends[1] = first, DONE;
}

status copy_number(engine e, const void *from, void *to, kind k)
{
    return memcpy(to, from, SIZES[k]), DONE;
}

status widen(const void *from, kind k, double *to)
{
    return *to = k == F64 ? *(const double *)from : *(const float *)from, DONE;
}

status fill(engine e, float *x, size_t n) { return DONE; }
status room_for(engine e, const float *x, int n, size_t *size) { return *size = 4 * n, DONE; }
float magnitude(pair p) { return p.re * p.re + p.im * p.im; }

status describe(vector *made, size_t n, void *values, kind k)
{
    *made = calloc(1, sizeof **made);
    return (*made)->n = n, (*made)->k = k, DONE;
}

status forget(vector v) { return free(v), DONE; }

status facts_of(vector v, int unused, size_t *bytes, kind *k)
{
    return *bytes = v->n * SIZES[v->k], *k = v->k, DONE;
}

status load(engine e, vector v, const void *values) { return DONE; }

status weigh(vector v, vector by) { return DONE; }

status set_items(vector v, setting which, item_kind k, long count, const void *items)
{
    if (count > 8) return WRONG;
    if (count) memcpy(v->items[which], items, 8 * count);
    return v->count[which] = count, DONE;
}

status get_items(vector v, setting which, item_kind k, long room, long *count, void *items)
{
    *count = v->count[which];
    for (long i = 0; i < room && i < *count; i++) ((long long *)items)[i] += v->items[which][i];
    return DONE;
}

status squares(int room, int *count, int *found)
{
    for (*count = 0; *count < room && *count < 3; ++*count) found[*count] = *count * *count;
    return DONE;
}

static status queue(team t)
{
    if (depth) is_waiting |= !t->blocks;
    return depth || t->blocks ? DONE : IN_PROGRESS;
}

status join(team *made, int blocks)
{
    *made = malloc(sizeof **made);
    return (*made)->blocks = blocks, queue(*made);
}

status leave(team t) { return free(t), DONE; }
status team_device(team t, int *device) { return *device = 0, DONE; }
status progress_of(team t, status *s) { return *s = t->blocks > 0 ? DONE : IN_PROGRESS, DONE; }
status begin_group(void) { return is_waiting &= depth++ > 0, DONE; }
status end_group(void) { return !depth ? WRONG : --depth || !is_waiting ? DONE : IN_PROGRESS; }
status share(const float *x, size_t n, team t) { return queue(t); }
status split(team t, team *made) { return join(made, t->blocks); }
status enrol(team t, void *memory, size_t size, void **ticket) { return *ticket = memory, DONE; }
status withdraw(team t, void *ticket) { return DONE; }

status halve(int n, half *x)
{
    while (n-- > 0) x[n].bits -= 1 << 10;
    return DONE;
}
