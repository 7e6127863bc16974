#include "core/formats/tensorflow/Importer.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Lowering.h"
#include "core/formats/tensorflow/Reader.h"

namespace backstep {
namespace {

/// Skips the tag and the length of a field that holds a message or a text, if the tag is `tag`.
bool enterField(std::string_view& bytes, char tag)
{
    if (!bytes.starts_with(tag))
        return false;
    std::size_t end = 1;
    while (end < bytes.size() && (bytes[end] & 0x80) != 0)
        ++end;
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
    return true;
}

/// A node, its name, and its operator after that. Graph text may begin with two empty lines, but has no such byte.
bool beginsWithNode(std::string_view bytes)
{
    const bool hasNode = enterField(bytes, '\n');
    return hasNode && enterField(bytes, '\n') && bytes.substr(0, 1024).find('\x12') != std::string_view::npos;
}

/// Which of the files that cannot be opened it is, or nothing.
std::string_view unfrozenKindOf(std::string_view bytes)
{
    // The first member of a .keras archive has its name at this offset.
    constexpr std::size_t memberName = 30;
    if (bytes.starts_with("\x89HDF"))
        return "a Keras file in HDF5";
    if (bytes.starts_with("PK\x03\x04") && bytes.size() > memberName &&
        bytes.substr(memberName).starts_with("metadata.json"))
        return "a Keras archive";
    if (bytes.starts_with("\x08\x01\x12"))
        return "a SavedModel";
    if (bytes.size() > 8 && bytes.substr(4).starts_with("TFL3"))
        return "a TensorFlow Lite file";
    return bytes.starts_with("node {") ? "a GraphDef in text form" : "";
}

} // namespace

bool isTensorFlow(std::string_view bytes)
{
    return beginsWithNode(bytes) || !unfrozenKindOf(bytes).empty();
}

void refuseUnfrozen(std::string_view what)
{
    // Freezing fails on the Keras layers that keep a seed, and loses the names of the weights.
    constexpr std::string_view ofKeras = R"(
    import keras, tensorflow as tf
    model = keras.saving.load_model(path)
    state = [[(v.numpy(), v.path) for v in vs] for vs in (model.trainable_variables, model.non_trainable_variables)]
    run = lambda x: model.stateless_call(*[[tf.constant(v, name=name) for v, name in vs] for vs in state], x)[0]
    frozen = tf.function(run).get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x")))";
    const std::string ofTensorFlow = fmt::format(
        R"(
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
    model = {}
    traced = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x"))
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False))",
        what.ends_with("SavedModel") ? "(saved := tf.saved_model.load(folder)).signatures[\"serving_default\"]"
                                     : "...  # any function of tensors");
    fail("this is {}. Backstep opens a frozen GraphDef; to write one, with x a batch of input:\n{}\n"
         "    tf.io.write_graph(frozen.graph, \".\", \"model.pb\", as_text=False)",
         what, what.starts_with("a Keras") ? ofKeras : ofTensorFlow);
}

std::unique_ptr<Graph> importTensorFlow(std::string_view bytes)
{
    if (const std::string_view kind = unfrozenKindOf(bytes); !kind.empty())
        refuseUnfrozen(kind);
    return tensorflow::lowerGraphDef(tensorflow::readGraphDef(bytes));
}

} // namespace backstep
