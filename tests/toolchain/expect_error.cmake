# Compiles SOURCE with MISTAKE defined. It must fail, briefly, with a message that matches CAUSE.
execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only -I${INCLUDE} -D${MISTAKE} ${SOURCE}
                RESULT_VARIABLE status ERROR_VARIABLE messages)
string(REGEX MATCHALL "\n" lines "${messages}")
list(LENGTH lines length)
if(status EQUAL 0 OR NOT messages MATCHES "${CAUSE}" OR length GREATER 35)
  message(FATAL_ERROR "Expected a short error with \"${CAUSE}\", and got ${length} lines:\n${messages}")
endif()
