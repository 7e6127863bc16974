#include "core/formats/onnx/export/Signatures.h"

#include <algorithm>
#include <array>

namespace backstep::onnx {
namespace {

constexpr std::string_view anyDType = "bilfd";
constexpr std::string_view numbers = "ilfd";
constexpr std::string_view floats = "fd";
constexpr std::string_view singles = "f";

constexpr auto signatures = std::to_array<Signature>({
    {"abs", "Abs", "T", "T", numbers, 'f'},
    {"acos", "Acos", "T", "T", singles, 'f'},
    {"acosh", "Acosh", "T", "T", singles, 'f'},
    {"add", "Add", "T", "T", numbers, 'b'},
    {"and", "And", "T", "b", "b", 'b'},
    {"argmax", "ArgMax", "T", "i", numbers},
    {"argmin", "ArgMin", "T", "i", numbers},
    {"asin", "Asin", "T", "T", singles, 'f'},
    {"asinh", "Asinh", "T", "T", singles, 'f'},
    {"atan", "Atan", "T", "T", singles, 'f'},
    {"atanh", "Atanh", "T", "T", singles, 'f'},
    {"average_pool", "AveragePool", "T", "T", singles, 'f'},
    {"batch_normalization", "BatchNormalization", "T", "T", floats},
    {"bernoulli", "Bernoulli", "T", "a", floats, 'f'},
    {"cast", "Cast", "T", "a", anyDType, 'f'},
    {"cast_like", "CastLike", "-T", "T", anyDType, 'f'},
    {"ceil", "Ceil", "T", "T", anyDType, 'f'},
    {"celu", "Celu", "T", "T", singles, 'f'},
    {"clip", "Clip", "T", "T", numbers, 'b'},
    {"concat", "Concat", "T", "T", anyDType, 'f'},
    {"constant", "Constant", "-", "a", anyDType},
    {"constant_of_shape", "ConstantOfShape", "v", "a", anyDType},
    {"conv", "Conv", "T", "T", singles, 'f'},
    {"cos", "Cos", "T", "T", floats, 'f'},
    {"cosh", "Cosh", "T", "T", singles, 'f'},
    {"cumsum", "CumSum", "Ts", "T", numbers, 'f'},
    {"detach", "Identity", "T", "T", anyDType, 'f'},
    {"div", "Div", "T", "T", numbers, 'b'},
    {"dropout", "Dropout", "Tcb", "Tb", floats, 'f'},
    {"einsum", "Einsum", "T", "T", numbers},
    {"elu", "Elu", "T", "T", singles, 'f'},
    {"equal", "Equal", "T", "b", anyDType, 'b'},
    {"erf", "Erf", "T", "T", singles, 'f'},
    {"exp", "Exp", "T", "T", floats, 'f'},
    {"expand", "Expand", "Tv", "T", anyDType},
    {"eye_like", "EyeLike", "T", "a", numbers, '2'},
    {"flatten", "Flatten", "T", "T", anyDType, '2'},
    {"floor", "Floor", "T", "T", anyDType, 'f'},
    {"gather", "Gather", "T-", "T", anyDType},
    {"gather_elements", "GatherElements", "T-", "T", anyDType, 'f'},
    {"gather_nd", "GatherND", "Ti", "T", anyDType},
    {"gelu", "Gelu", "T", "T", singles, 'f'},
    {"gemm", "Gemm", "T", "T", numbers, 'f'},
    {"global_average_pool", "GlobalAveragePool", "T", "T", singles, 'f'},
    {"global_max_pool", "GlobalMaxPool", "T", "T", singles, 'f'},
    {"greater", "Greater", "T", "b", numbers, 'b'},
    {"greater_or_equal", "GreaterOrEqual", "T", "b", numbers, 'b'},
    {"group_normalization", "GroupNormalization", "T", "T", singles, 'f'},
    {"hard_sigmoid", "HardSigmoid", "T", "T", singles, 'f'},
    {"hard_swish", "HardSwish", "T", "T", singles, 'f'},
    {"identity", "Identity", "T", "T", anyDType, 'f'},
    {"instance_normalization", "InstanceNormalization", "T", "T", singles, 'f'},
    {"is_inf", "IsInf", "T", "b", floats, 'f'},
    {"is_nan", "IsNaN", "T", "b", floats, 'f'},
    {"layer_normalization", "LayerNormalization", "T", "T", floats, 'f'},
    {"leaky_relu", "LeakyRelu", "T", "T", singles, 'f'},
    {"less", "Less", "T", "b", numbers, 'b'},
    {"less_or_equal", "LessOrEqual", "T", "b", numbers, 'b'},
    {"log", "Log", "T", "T", floats, 'f'},
    {"log_softmax", "LogSoftmax", "T", "T", floats, 'f'},
    {"lp_normalization", "LpNormalization", "T", "T", floats, 'f'},
    {"matmul", "MatMul", "T", "T", numbers},
    {"max", "Max", "T", "T", numbers, 'b'},
    {"max_pool", "MaxPool", "T", "Ti", floats, 'f'},
    {"mean", "Mean", "T", "T", numbers, 'b'},
    {"min", "Min", "T", "T", numbers, 'b'},
    {"mish", "Mish", "T", "T", singles, 'f'},
    {"mod", "Mod", "T", "T", numbers, 'b'},
    {"mul", "Mul", "T", "T", numbers, 'b'},
    {"neg", "Neg", "T", "T", numbers, 'f'},
    {"negative_log_likelihood_loss", "NegativeLogLikelihoodLoss", "TiC", "T", floats},
    {"non_zero", "NonZero", "T", "i", anyDType, '2'},
    {"not", "Not", "T", "b", "b", 'f'},
    {"one_hot", "OneHot", "isT", "T", "lf"},
    {"or", "Or", "T", "b", "b", 'b'},
    {"pad", "Pad", "Tvcv", "T", anyDType, 'f'},
    {"pow", "Pow", "T-", "T", numbers, 'b'},
    {"prelu", "PRelu", "T", "T", singles, 'f'},
    {"random_normal", "RandomNormal", "-", "a", floats},
    {"random_normal_like", "RandomNormalLike", "T", "a", anyDType, 'f'},
    {"random_uniform", "RandomUniform", "-", "a", floats},
    {"random_uniform_like", "RandomUniformLike", "T", "a", anyDType, 'f'},
    {"range", "Range", "S", "T", numbers, '1'},
    {"reciprocal", "Reciprocal", "T", "T", floats, 'f'},
    {"reduce_l1", "ReduceL1", "Tv", "T", numbers},
    {"reduce_l2", "ReduceL2", "Tv", "T", numbers},
    {"reduce_log_sum", "ReduceLogSum", "Tv", "T", numbers},
    {"reduce_log_sum_exp", "ReduceLogSumExp", "Tv", "T", numbers},
    {"reduce_max", "ReduceMax", "Tv", "T", numbers},
    {"reduce_mean", "ReduceMean", "Tv", "T", numbers},
    {"reduce_min", "ReduceMin", "Tv", "T", numbers},
    {"reduce_prod", "ReduceProd", "Tv", "T", numbers},
    {"reduce_sum", "ReduceSum", "Tv", "T", numbers},
    {"reduce_sum_square", "ReduceSumSquare", "Tv", "T", numbers},
    {"relu", "Relu", "T", "T", "ifd", 'f'},
    {"reshape", "Reshape", "Tv", "T", anyDType},
    {"rms_normalization", "", "T", "T", floats, 'f'},
    {"round", "Round", "T", "T", anyDType, 'f'},
    {"scatter_elements", "ScatterElements", "T-C", "T", anyDType, 'f'},
    {"scatter_nd", "ScatterND", "TiC", "T", anyDType, 'f'},
    {"selu", "Selu", "T", "T", singles, 'f'},
    {"shape", "Shape", "T", "i", anyDType, '1'},
    {"sigmoid", "Sigmoid", "T", "T", floats, 'f'},
    {"sign", "Sign", "T", "T", numbers, 'f'},
    {"sin", "Sin", "T", "T", floats, 'f'},
    {"sinh", "Sinh", "T", "T", singles, 'f'},
    {"size", "Size", "T", "i", anyDType, '0'},
    {"slice", "Slice", "Tv", "T", anyDType, 'f'},
    {"softmax", "Softmax", "T", "T", floats, 'f'},
    {"softmax_cross_entropy_loss", "SoftmaxCrossEntropyLoss", "TiC", "T", floats},
    {"softplus", "Softplus", "T", "T", singles, 'f'},
    {"softsign", "Softsign", "T", "T", singles, 'f'},
    {"split", "Split", "Tv", "T", anyDType, 'f'},
    {"sqrt", "Sqrt", "T", "T", floats, 'f'},
    {"squeeze", "Squeeze", "Tv", "T", anyDType},
    {"sub", "Sub", "T", "T", numbers, 'b'},
    {"sum", "Sum", "T", "T", numbers, 'b'},
    {"swish", "", "T", "T", floats, 'f'},
    {"tan", "Tan", "T", "T", singles, 'f'},
    {"tanh", "Tanh", "T", "T", floats, 'f'},
    {"thresholded_relu", "ThresholdedRelu", "T", "T", singles, 'f'},
    {"tile", "Tile", "Tv", "T", anyDType, 'f'},
    {"top_k", "TopK", "Tv", "Ti", numbers, 'f'},
    {"transpose", "Transpose", "T", "T", anyDType, 'f'},
    {"trilu", "Trilu", "Ts", "T", anyDType, 'f'},
    {"unsqueeze", "Unsqueeze", "Tv", "T", anyDType},
    {"where", "Where", "-T", "T", numbers, 'b'},
    {"xor", "Xor", "T", "b", "b", 'b'},
});
static_assert(std::ranges::is_sorted(signatures, {}, &Signature::ours));

} // namespace

const Signature* signatureOf(std::string_view op)
{
    const auto* found = std::ranges::lower_bound(signatures, op, {}, &Signature::ours);
    return found != signatures.end() && found->ours == op ? found : nullptr;
}

char letterAt(std::string_view letters, int position)
{
    return letters[std::min<std::size_t>(position, letters.size() - 1)];
}

} // namespace backstep::onnx
