#include "core/formats/onnx/export/Signatures.h"

#include "core/formats/onnx/Standard.h"

#include <map>
#include <sstream>

namespace backstep::onnx {
namespace {

/// Each signature, with the names of the operators of ours that share it.
std::vector<std::pair<std::string, Signature>> sharedSignatures()
{
    using enum Signature::Input;
    using enum Signature::Output;
    const std::vector anyDType{DType::Bool, DType::Int32, DType::Int64, DType::Float32, DType::Float64};
    const std::vector numbers{DType::Int32, DType::Int64, DType::Float32, DType::Float64};
    const std::vector floats{DType::Float32, DType::Float64};
    const std::vector singles{DType::Float32};
    return {
        {"acos acosh asin asinh atan atanh average_pool causal_conv_with_state celu conv conv_transpose cosh "
         "deform_conv elu erf gelu global_average_pool global_lp_pool global_max_pool group_normalization hard_sigmoid "
         "hard_swish hardmax instance_normalization leaky_relu lp_pool lrn mean_variance_normalization mish prelu selu "
         "sinh softplus softsign tan thresholded_relu",
         {.kernels = singles}},
        {"abs add clip div gemm max mean min mod mul neg shrink sign sub sum", {.kernels = numbers}},
        {"cos depth_to_space exp layer_normalization log log_cumsum_exp log_softmax lp_normalization reciprocal "
         "sigmoid sin softmax space_to_depth sqrt tanh",
         {.kernels = floats}},
        {"ceil concat detach floor identity round swap_axes transpose", {.kernels = anyDType}},
        {"bit_shift bitwise_and bitwise_not bitwise_or bitwise_xor", {}},
        {"batch_normalization det log_determinant", {.kernels = floats, .changesRank = true}},
        {"einsum matmul", {.kernels = numbers, .changesRank = true}},
        {"rms_normalization swish", {.kernels = floats, .isSpelledOut = true}},
        {"flatten", {.kernels = anyDType, .rank = 2}},
        {"relu", {.kernels = {DType::Int32, DType::Float32, DType::Float64}}},
        {"and not or xor", {.outputs = {Bool}, .kernels = {DType::Bool}}},
        {"greater greater_or_equal less less_or_equal", {.outputs = {Bool}, .kernels = numbers}},
        {"cast random_normal_like random_uniform_like", {.outputs = {Stated}, .kernels = anyDType}},
        {"argmax argmin", {.outputs = {Int64}, .kernels = numbers, .changesRank = true}},
        {"dtype_code size", {.outputs = {Int64}, .kernels = anyDType, .rank = 0}},
        {"is_inf is_nan", {.outputs = {Bool}, .kernels = floats}},
        {"bernoulli", {.outputs = {Stated}, .kernels = floats}},
        {"dynamic_quantize_linear", {.outputs = {UInt8, Working, UInt8}, .kernels = singles, .changesRank = true}},
        {"equal", {.outputs = {Bool}, .kernels = anyDType}},
        {"eye_like", {.outputs = {Stated}, .kernels = numbers, .rank = 2}},
        {"max_pool", {.outputs = {Working, Int64}, .kernels = floats}},
        {"multinomial", {.outputs = {Stated}, .kernels = singles, .rank = 2}},
        {"non_zero", {.outputs = {Int64}, .kernels = anyDType, .rank = 2}},
        {"shape", {.outputs = {Int64}, .kernels = anyDType, .rank = 1}},
        {"unique",
         {.outputs = {Working, Int64}, .kernels = {DType::Int64, DType::Float32, DType::Float64}, .changesRank = true}},
        {"reduce_l1 reduce_l2 reduce_log_sum reduce_log_sum_exp reduce_max reduce_mean reduce_min reduce_prod "
         "reduce_sum reduce_sum_square",
         {.inputs = {Data, IndexList}, .kernels = numbers}},
        {"center_crop_pad slice split tile", {.inputs = {Data, IndexList}, .kernels = anyDType}},
        {"expand reshape squeeze unsqueeze", {.inputs = {Data, IndexList}, .kernels = anyDType, .changesRank = true}},
        {"blackman_window hamming_window hann_window", {.inputs = {Index}, .outputs = {Stated}, .rank = 1}},
        {"compress gather index", {.inputs = {Data, AsGiven}, .kernels = anyDType, .changesRank = true}},
        {"affine_grid col2im", {.inputs = {Data, IndexList}, .kernels = singles, .changesRank = true}},
        {"gather_elements straight_through", {.inputs = {Data, AsGiven}, .kernels = anyDType}},
        {"grid_sample max_roi_pool", {.inputs = {Data, Converted}, .kernels = singles}},
        {"negative_log_likelihood_loss softmax_cross_entropy_loss",
         {.inputs = {Data, Indices, Converted}, .kernels = floats, .changesRank = true}},
        {"random_normal random_uniform",
         {.inputs = {AsGiven}, .outputs = {Stated}, .kernels = floats, .changesRank = true}},
        {"adaptive_pool", {.inputs = {Data, IndexList}, .outputs = {Working, Int64}, .kernels = floats}},
        {"attention",
         {.inputs = {Data, Data, Data, AsGiven, Data, Data, Indices}, .kernels = singles, .changesRank = true}},
        {"bit_cast", {.inputs = {AsGiven}, .outputs = {Stated}}},
        {"cast_like", {.inputs = {AsGiven, Data}, .kernels = anyDType}},
        {"constant", {.inputs = {AsGiven}, .outputs = {Stated}, .kernels = anyDType, .changesRank = true}},
        {"constant_of_shape", {.inputs = {IndexList}, .outputs = {Stated}, .kernels = anyDType, .changesRank = true}},
        {"conv_integer", {.inputs = {AsGiven}, .outputs = {Int32}}},
        {"cumprod", {.inputs = {Data, Index}, .kernels = numbers, .isSpelledOut = true}},
        {"cumsum", {.inputs = {Data, Index}, .kernels = numbers}},
        {"dequantize_linear", {.inputs = {AsGiven, Data, AsGiven}, .outputs = {Stated}}},
        {"dft", {.inputs = {Data, Index}, .kernels = floats}},
        {"dropout", {.inputs = {Data, ConvertedScalar, Flag}, .outputs = {Working, Bool}, .kernels = floats}},
        {"gather_nd", {.inputs = {Data, Indices}, .kernels = anyDType, .changesRank = true}},
        {"grouped_matmul", {.inputs = {Data, Data, Indices, Data}, .kernels = floats, .changesRank = true}},
        {"index_put", {.inputs = {Data, Converted, AsGiven}, .kernels = anyDType}},
        {"matmul_integer", {.inputs = {AsGiven}, .outputs = {Int32}, .changesRank = true}},
        {"max_unpool", {.inputs = {Data, Indices, IndexList}, .kernels = singles}},
        {"mel_weight_matrix", {.inputs = {Index, Index, Index, AsGiven}, .outputs = {Stated}, .rank = 2}},
        {"non_max_suppression",
         {.inputs = {Data, Data, IndexList, Converted}, .outputs = {Int64}, .kernels = singles, .rank = 2}},
        {"one_hot", {.inputs = {Indices, Index, Data}, .kernels = {DType::Int64, DType::Float32}, .changesRank = true}},
        {"pad", {.inputs = {Data, IndexList, ConvertedScalar, IndexList}, .kernels = anyDType}},
        {"pow", {.inputs = {Data, AsGiven}, .kernels = numbers}},
        {"qlinear_conv", {.inputs = {AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, Data, AsGiven}}},
        {"qlinear_matmul",
         {.inputs = {AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, AsGiven, Data}, .changesRank = true}},
        {"quantize_linear", {.inputs = {AsGiven, AsGiven, Data}, .outputs = {Quantized}}},
        {"raise", {.inputs = {AsGiven}, .outputs = {Bool}, .kernels = anyDType}},
        {"range", {.inputs = {ScalarData}, .kernels = numbers, .rank = 1}},
        {"require_range", {.inputs = {Data, AsGiven}}},
        {"resize", {.inputs = {Data, AsGiven, AsGiven, IndexList}, .kernels = {DType::Int32, DType::Float32}}},
        {"reverse_sequence", {.inputs = {Data, Indices}, .kernels = anyDType}},
        {"roi_align", {.inputs = {Data, Converted, Indices}, .kernels = floats}},
        {"rotary_embedding", {.inputs = {Data, Converted, Converted, Indices}, .kernels = singles}},
        {"scatter_elements", {.inputs = {Data, AsGiven, Converted}, .kernels = anyDType}},
        {"scatter_nd", {.inputs = {Data, Indices, Converted}, .kernels = anyDType}},
        {"set_slice", {.inputs = {Data, Converted, Index}, .kernels = anyDType}},
        {"stft", {.inputs = {Data, Index, Converted, Index}, .kernels = floats, .rank = 4}},
        {"tensor_scatter", {.inputs = {Data, Converted, Indices}, .kernels = anyDType}},
        {"top_k", {.inputs = {Data, IndexList}, .outputs = {Working, Int64}, .kernels = numbers}},
        {"trilu", {.inputs = {Data, Index}, .kernels = anyDType}},
        {"vector_norm", {.inputs = {Data, IndexList}, .kernels = floats}},
        {"where", {.inputs = {AsGiven, Data}, .kernels = numbers}},
    };
}

std::map<std::string, Signature, std::less<>> signaturesByName()
{
    std::map<std::string, std::string> standard;
    for (const std::string& name : standardOperators())
        standard[bareLetters(name)] = name;
    std::map<std::string, Signature, std::less<>> signatures;
    for (auto& [names, signature] : sharedSignatures()) {
        std::istringstream words(names);
        for (std::string name; words >> name;) {
            signature.theirs = signature.isSpelledOut ? "" : standard[bareLetters(name)];
            signatures.emplace(name, signature);
        }
    }
    return signatures;
}

} // namespace

const Signature* signatureOf(std::string_view op)
{
    static const auto signatures = signaturesByName();
    const auto found = signatures.find(op);
    return found == signatures.end() ? nullptr : &found->second;
}

bool namesDType(std::string_view attribute)
{
    return attribute == "to" || attribute == "dtype" || attribute == "output_dtype" || attribute == "output_datatype";
}

} // namespace backstep::onnx
