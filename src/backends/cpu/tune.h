#pragma once
#include <cstdlib>
#define TUNE(name, value) (std::getenv(#name) ? std::atoi(std::getenv(#name)) : (value))
