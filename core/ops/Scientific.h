#pragma once

#include "core/ops/Family.h"

/// The families of special functions, distributions and sequences.
namespace backstep::ops {

void addBessel(Family family);
void addCtc(Family family);
void addGammaFunctions(Family family);
void addNormalFunctions(Family family);
void addSamplers(Family family);
void addScans(Family family);
void addSegments(Family family);
void addTails(Family family);

} // namespace backstep::ops
