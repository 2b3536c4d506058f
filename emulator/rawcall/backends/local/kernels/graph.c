// llama.cpp shows each node of a graph to a callback before it computes the graph. The nodes that one of our kernels
// suits are made custom operations then. They keep their sources and their memory, and all others stay as they are.

#include "attention.h"
#include "ggml.h"
#include "product.h"
#include "rotation.h"

// How ggml stores a custom operation is private, so it is copied from one that ggml has made.
static void hand_over(struct ggml_tensor *node, ggml_custom_op_t kernel, void *argument) {
    _Alignas(64) char room[4 * sizeof(struct ggml_tensor)];
    struct ggml_context *context = ggml_init((struct ggml_init_params){sizeof room, room, .no_alloc = true});
    struct ggml_tensor *made =
        ggml_custom_4d(context, node->type, 1, 1, 1, 1, NULL, 0, kernel, GGML_N_TASKS_MAX, argument);
    node->op = made->op;
    memcpy(node->op_params, made->op_params, sizeof node->op_params);
    ggml_free(context);
}

// The answer says whether the callback wants to see the node's result, for which the graph would be stopped.
bool rawcall_visit(struct ggml_tensor *node, bool is_asking, void *unused) {
    if (node->op == GGML_OP_MUL_MAT && suits_rotation(node)) {
        hand_over(node, rotation, NULL);
    } else if (node->op == GGML_OP_MUL_MAT && suits_product(node)) {
        hand_over(node, product, NULL);
    } else if (node->op == GGML_OP_FLASH_ATTN_EXT && suits_attention(node)) {
        hand_over(node, attention, (void *)(intptr_t)node->op_params[0]);
    }
    return false;
}
