# The fused table's keys are in PROGRAM, and the middle strings are not.
file(STRINGS ${PROGRAM} kept REGEX "kept_2047")
file(STRINGS ${PROGRAM} gone REGEX "fused_away_[0-9]")
if(NOT kept OR gone)
  message(FATAL_ERROR "Kept: ${kept}. Left behind: ${gone}.")
endif()
