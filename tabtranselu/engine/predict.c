/* Run every member over its list of rows, without noise or dropout. */
#include "engine.h"

#define TASK_ROWS 1024

typedef struct {
    const Program *program;
    const Rows *data;
    float *outputs, *features;
} Request;

/* Copy a tensor of one token into a matrix that has a row for each row of the pass. */
static void copy_rows(const Pass *pass, const Tensor *tensor, float *to, count pitch) {
    EACH(b, pass->blocks) {
        const count rows = smaller(BLOCK, pass->n_rows - b * BLOCK);
        const float *panel = tensor->value[b * tensor->channels].row;
        transpose(panel, BLOCK, to + b * BLOCK * pitch, pitch, tensor->channels, rows);
    }
}

/* One member's outputs for up to TASK_ROWS rows. */
static void predict_task(void *shared, count task) {
    const Request *request = shared;
    const Program *program = request->program;
    const count member = task % program->members;
    const count start = task / program->members * TASK_ROWS;
    const count end = smaller(start + TASK_ROWS, request->data->length);
    Pass pass = begin_passes(program, request->data, member, program->pass_rows);
    for (count first = start; first < end; first += program->pass_rows) {
        const count row = member * request->data->length + first;
        run_forward(&pass, first, smaller(program->pass_rows, end - first));
        if (request->features) {
            const Tensor *features = pass.tensors + program->features;
            copy_rows(&pass, features, request->features + row * features->channels,
                      features->channels);
        }
        EACH(head, program->n_heads) {
            const Tensor *outputs = pass.tensors + program->heads[head];
            const count pitch = program->n_heads * outputs->channels;
            copy_rows(&pass, outputs, request->outputs + row * pitch + head * outputs->channels,
                      pitch);
        }
    }
    end_passes(&pass);
}

/* `outputs` is (members, length, heads, K). `features`, unless NULL, is (members, length, F). */
EXPORT void predict(const Program *program, const Rows *data, float *outputs, float *features,
                    count threads) {
    Request request = {program, data, outputs, features};
    const count tasks = program->members * pieces_in(data->length, TASK_ROWS);
    if (data->length <= BLOCK) threads = 1; /* starting a thread would take longer than the work */
    in_parallel(predict_task, &request, tasks, threads);
}
