#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// The newest version of graph text, which is the one written.
inline constexpr int graphTextVersion = 1;

/// Whether `character` may be part of a name that is not quoted.
bool isNameCharacter(char character);
/// In double quotes, on one line.
std::string spellString(std::string_view text);
/// Quoted unless it begins with a letter and holds only name characters.
std::string spellWord(std::string_view word);
/// What follows the % of a value or the @ of a node: quoted unless it holds only name characters.
std::string spellName(std::string_view name);
/// The name of the `index`th node of its operator that the text leaves unnamed: "tanh", "tanh.1".
std::string impliedNodeName(std::string_view op, int index);
/// Unlike `Type::toString`, it leaves nothing out.
std::string spellType(const Type& type);
/// "f32[2]{1.0, 2.5}", to the bit; "f32[2]{...}" if it has more than `elideAbove` elements.
/// Long tensors are broken into lines that begin with `indent`, if there is one.
std::string spellTensor(const Tensor& tensor, std::optional<std::int64_t> elideAbove = {},
                        std::string_view indent = {});
/// A scalar's element: "3", "2.0", "true", "nan".
std::string spellScalar(const Tensor& scalar);

} // namespace backstep
