#include "core/formats/OperatorTable.h"

#include "core/base/Ascii.h"
#include "core/formats/onnx/Standard.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/formats/onnx/export/Soundness.h"
#include "core/formats/tensorflow/Source.h"
#include "core/formats/torch/aten/Aten.h"
#include "core/ops/Operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace backstep {
namespace {

using NameList = std::vector<std::string>;

/// With spaces between several.
struct Synonyms {
    std::string_view torch;
    std::string_view tensorflow;
};

/// Null where both frameworks spell it with our letters, or lack it.
const Synonyms* synonymsOf(std::string_view ours)
{
    static const std::map<std::string_view, Synonyms> synonyms{
        {"adaptive_pool",
         {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d "
          "adaptive_max_pool3d",
          ""}},
        {"and", {"logical_and", "LogicalAnd"}},
        {"attention", {"scaled_dot_product_attention", ""}},
        {"average_pool", {"avg_pool1d avg_pool2d avg_pool3d", "AvgPool AvgPool3D"}},
        {"batch_normalization", {"batch_norm", "FusedBatchNormV3"}},
        {"bessel", {"i0 special_bessel_j0 special_bessel_y0 special_modified_bessel_k0", ""}},
        {"bitwise_and", {"", ""}},
        {"bitwise_not", {"", ""}},
        {"bitwise_or", {"", ""}},
        {"bitwise_xor", {"", ""}},
        {"cast", {"to", "Cast"}},
        {"cast_like", {"type_as", ""}},
        {"cholesky", {"linalg_cholesky", "Cholesky"}},
        {"clip", {"clamp", "ClipByValue"}},
        {"concat", {"cat", "ConcatV2"}},
        {"constant_of_shape", {"full", "Fill"}},
        {"conv", {"conv1d conv2d conv3d", "Conv2D Conv3D"}},
        {"conv_transpose", {"conv_transpose1d conv_transpose2d conv_transpose3d", "Conv2DBackpropInput"}},
        {"depth_to_space", {"pixel_shuffle", "DepthToSpace"}},
        {"det", {"det", "MatrixDeterminant"}},
        {"detach", {"detach", "StopGradient"}},
        {"div", {"div", "RealDiv"}},
        {"eig", {"linalg_eig linalg_eigvals", ""}},
        {"eigh", {"linalg_eigh linalg_eigvalsh", "SelfAdjointEigV2"}},
        {"equal", {"eq", "Equal"}},
        {"expand", {"expand", "BroadcastTo"}},
        {"erfcx", {"special_erfcx", ""}},
        {"eye_like", {"eye", ""}},
        {"floor_div", {"floor_divide", "FloorDiv"}},
        {"gather", {"index_select", "GatherV2"}},
        {"gather_elements", {"gather", ""}},
        {"gemm", {"addmm linear", ""}},
        {"greater", {"gt", "Greater"}},
        {"greater_or_equal", {"ge", "GreaterEqual"}},
        {"group_normalization", {"group_norm", ""}},
        {"householder_product", {"linalg_householder_product orgqr ormqr", ""}},
        {"identity", {"clone", "Identity"}},
        {"instance_normalization", {"instance_norm", ""}},
        {"inverse", {"inverse", "MatrixInverse"}},
        {"layer_normalization", {"layer_norm", ""}},
        {"least_squares", {"linalg_lstsq", ""}},
        {"less", {"lt", "Less"}},
        {"less_or_equal", {"le", "LessEqual"}},
        {"log_determinant", {"slogdet", "LogMatrixDeterminant"}},
        {"lu", {"linalg_lu_factor", ""}},
        {"matrix_rank", {"linalg_matrix_rank", ""}},
        {"matrix_sqrt", {"linalg_matrix_sqrth", ""}},
        {"log_ndtr", {"special_log_ndtr", ""}},
        {"max", {"maximum", "Maximum"}},
        {"max_pool", {"max_pool1d max_pool2d max_pool3d", "MaxPool MaxPool3D"}},
        {"mean", {"", ""}},
        {"min", {"minimum", "Minimum"}},
        {"mod", {"remainder fmod", "FloorMod Mod"}},
        {"ndtri", {"special_ndtri", ""}},
        {"negative_log_likelihood_loss", {"nll_loss", ""}},
        {"non_zero", {"nonzero", "Where"}},
        {"not", {"logical_not", "LogicalNot"}},
        {"or", {"logical_or", "LogicalOr"}},
        {"pack", {"", ""}},
        {"pad", {"pad", "Pad MirrorPad"}},
        {"pinv", {"linalg_pinv pinverse", ""}},
        {"polar_decomposition", {"linalg_polar", ""}},
        {"qr", {"linalg_qr", "Qr"}},
        {"qr_reflectors", {"geqrf", ""}},
        {"random_binomial", {"binomial", ""}},
        {"random_gamma", {"_standard_gamma", ""}},
        {"random_normal", {"randn", "RandomStandardNormal"}},
        {"random_normal_like", {"randn_like", ""}},
        {"random_poisson", {"poisson", ""}},
        {"random_uniform", {"rand", "RandomUniform"}},
        {"random_uniform_like", {"rand_like", ""}},
        {"range", {"arange", "Range"}},
        {"reduce_l2", {"", "EuclideanNorm"}},
        {"reduce_log_sum_exp", {"logsumexp", ""}},
        {"reduce_max", {"amax", "Max"}},
        {"reduce_mean", {"mean", "Mean"}},
        {"reduce_min", {"amin", "Min"}},
        {"reduce_prod", {"prod", "Prod"}},
        {"reduce_sum", {"sum", "Sum"}},
        {"resize",
         {"upsample_nearest2d upsample_bilinear2d upsample_bicubic2d", "ResizeNearestNeighbor ResizeBilinear"}},
        {"rms_normalization", {"rms_norm", ""}},
        {"scatter_elements", {"scatter scatter_add", ""}},
        {"scatter_nd", {"", "TensorScatterUpdate TensorScatterAdd"}},
        {"set_slice", {"slice_scatter select_scatter", "TensorStridedSliceUpdate"}},
        {"shrink", {"softshrink hardshrink", ""}},
        {"slice", {"slice", "Slice StridedSlice"}},
        {"softmax_cross_entropy_loss", {"cross_entropy_loss", "SparseSoftmaxCrossEntropyWithLogits"}},
        {"solve", {"linalg_solve", "MatrixSolve"}},
        {"space_to_depth", {"pixel_unshuffle", "SpaceToDepth"}},
        {"sum", {"", "AddN"}},
        {"svd", {"linalg_svd linalg_svdvals svd", "Svd"}},
        {"swap_axes", {"transpose", ""}},
        {"swish", {"silu", ""}},
        {"thresholded_relu", {"threshold", ""}},
        {"top_k", {"topk", "TopKV2"}},
        {"transpose", {"permute", "Transpose"}},
        {"triangular_solve", {"linalg_solve_triangular triangular_solve", "MatrixTriangularSolve"}},
        {"trilu", {"tril triu", "MatrixBandPart"}},
        {"unpack", {"", ""}},
        {"unsqueeze", {"unsqueeze", "ExpandDims"}},
        {"vector_norm", {"linalg_vector_norm", ""}},
        {"where", {"where", "SelectV2"}},
        {"xor", {"logical_xor", ""}},
    };
    const auto found = synonyms.find(ours);
    return found == synonyms.end() ? nullptr : &found->second;
}

std::string inBackticks(const NameList& names)
{
    return names.empty() ? "" : fmt::format("`{}`", fmt::join(names, "` `"));
}

/// The operators that one importer has, each of which the page names once.
class Unlisted {
public:
    explicit Unlisted(NameList names) : m_names(std::move(names)) {}

    std::string take(const std::function<bool(const std::string&)>& isWanted)
    {
        NameList taken;
        std::ranges::copy_if(m_names, std::back_inserter(taken), isWanted);
        std::erase_if(m_names, isWanted);
        return inBackticks(taken);
    }

    std::string takeNamesFor(const std::string& ours, std::string_view Synonyms::* framework)
    {
        if (const Synonyms* synonyms = synonymsOf(ours)) {
            const std::string listed = fmt::format(" {} ", synonyms->*framework);
            return take([&](const std::string& name) { return listed.find(' ' + name + ' ') != std::string::npos; });
        }
        return take([&](const std::string& name) {
            return !name.starts_with('_') && onnx::bareLetters(name) == onnx::bareLetters(ours);
        });
    }

    std::string rest() const { return inBackticks(m_names); }

private:
    NameList m_names;
};

std::string_view gradientColumn(const Operator& definition)
{
    if (!definition.passesGradient)
        return "";
    return definition.isStepwise ? "zero" : "yes";
}

std::string exportColumn(const Operator& definition)
{
    if (!onnx::isExportable(definition))
        return "";
    const onnx::Signature* signature = onnx::signatureOf(definition.name);
    if (!signature)
        return definition.compute ? "composed" : "yes";
    return onnx::counterpartOf(signature->theirs) == definition.name ? "yes" : "composed";
}

constexpr std::string_view introduction = R"(# Operators

`backstep ops --markdown` writes this page, and `backstep ops NAME` shows an operator's inputs and attributes.

| Column | Says |
| --- | --- |
| Gradient | "yes" if gradients reach the float inputs. A rounding passes "zero", which may still meet an Inf. |
| ONNX | The operators that are [imported](importing.md) as this one. |
| Export | "yes" if it is [written to ONNX](exporting.md) under its own name, "composed" if in other operators. The rest are refused. |
| PyTorch, TensorFlow | The nearest operators that the [PyTorch](torch-operators.md) and [TensorFlow](tensorflow.md) importers have. |

The importers make [further operators](#further-operators-of-each-format) out of these.
)";

} // namespace

std::string knownAtenOperators()
{
    // The table counts the first two among Python's builtins, and the reader of recordings gives the last its storage.
    std::set<std::string> names{"_assert_async", "_local_scalar_dense", "as_strided"};
    for (const aten::TableEntry& entry : aten::listTable()) {
        if (entry.family != "python")
            names.insert(entry.name);
    }
    return fmt::format("{}\n", fmt::join(names, "\n"));
}

std::string operatorTable()
{
    std::map<std::string, std::string> torchFamilies;
    NameList torchNames;
    for (const aten::TableEntry& entry : aten::listTable()) {
        torchFamilies[entry.name] = entry.family;
        if (entry.family != "python")
            torchNames.push_back(entry.name);
    }
    Unlisted ofOnnx(onnx::standardOperators());
    Unlisted ofTorch(torchNames);
    Unlisted ofTensorFlow(tensorflow::Table::names());

    std::string page(introduction);
    std::string_view family;
    for (const Operator& definition : allOperators()) {
        if (std::exchange(family, definition.family) != definition.family) {
            page += fmt::format("\n## {}{}\n\n| Operator | Gradient | ONNX | Export | PyTorch | TensorFlow |\n"
                                "| --- | --- | --- | --- | --- | --- |\n",
                                upperLetter(family.front()), family.substr(1));
        }
        page +=
            fmt::format("| `{}` | {} | {} | {} | {} | {} |\n", definition.name, gradientColumn(definition),
                        ofOnnx.take([&](const std::string& op) { return onnx::counterpartOf(op) == definition.name; }),
                        exportColumn(definition), ofTorch.takeNamesFor(definition.name, &Synonyms::torch),
                        ofTensorFlow.takeNamesFor(definition.name, &Synonyms::tensorflow));
    }

    page += "\n## Further operators of each format\n\n| Format | Operators |\n| --- | --- |\n";
    page += fmt::format("| ONNX | {} |\n", ofOnnx.take(onnx::isImported));
    std::set<std::string> families;
    for (const std::string& name : torchNames)
        families.insert(torchFamilies[name]);
    for (const std::string& wanted : families) {
        const std::string names = ofTorch.take([&](const std::string& name) { return torchFamilies[name] == wanted; });
        page += names.empty() ? "" : fmt::format("| PyTorch, {} | {} |\n", wanted, names);
    }
    page += fmt::format("| TensorFlow | {} |\n", ofTensorFlow.rest());
    return page + fmt::format("\nOf ONNX's standard operators up to opset {}, these are refused: {}.\n",
                              onnx::newestOpset, ofOnnx.rest());
}

} // namespace backstep
