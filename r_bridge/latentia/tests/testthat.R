testthat::test_check("latentia")
