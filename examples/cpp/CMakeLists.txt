cmake_minimum_required(VERSION 3.21)
project(loan_rules LANGUAGES CXX)

find_package(boxwood REQUIRED)

add_executable(loan_rules loan_rules.cpp)
target_link_libraries(loan_rules PRIVATE boxwood::boxwood)
