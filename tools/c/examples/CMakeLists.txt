cmake_minimum_required(VERSION 3.16)
project(dormouse_examples C CXX)
find_package(dormouse 0.1 REQUIRED)

add_executable(robot robot.cpp)
target_link_libraries(robot dormouse::dormouse)

# With the static library, the program needs no libdormouse.so when it runs.
add_executable(first first.c)
target_link_libraries(first dormouse::static)
