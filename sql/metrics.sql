-- Accuracy measures in plain SQL, stored in every repository. Each takes the actual effort first, then the estimate.

CREATE OR REPLACE $scope MACRO effortframe_number(x) AS nullif(x::DOUBLE, 'NaN'::DOUBLE);

-- Of one row.
CREATE OR REPLACE $scope MACRO ae(actual, estimate) AS abs(effortframe_number(actual) - effortframe_number(estimate));
CREATE OR REPLACE $scope MACRO mre(actual, estimate) AS ae(actual, estimate) / actual::DOUBLE;
CREATE OR REPLACE $scope MACRO mer(actual, estimate) AS ae(actual, estimate) / estimate::DOUBLE;
CREATE OR REPLACE $scope MACRO bre(actual, estimate) AS ae(actual, estimate) / least(actual::DOUBLE, estimate::DOUBLE);
CREATE OR REPLACE $scope MACRO log_ratio(actual, estimate) AS
    ln(effortframe_number(estimate) / effortframe_number(actual));
CREATE OR REPLACE $scope MACRO covered(actual, low, high) AS
    CASE WHEN effortframe_number(actual::DOUBLE + low + high) IS NOT NULL
    THEN low <= actual::DOUBLE * (1 + 1e-9) AND actual <= high::DOUBLE * (1 + 1e-9) END;

-- Of a group.
CREATE OR REPLACE $scope MACRO mae(actual, estimate) AS avg(ae(actual, estimate));
CREATE OR REPLACE $scope MACRO mdae(actual, estimate) AS median(ae(actual, estimate));
CREATE OR REPLACE $scope MACRO mmre(actual, estimate) AS avg(mre(actual, estimate));
CREATE OR REPLACE $scope MACRO mdmre(actual, estimate) AS median(mre(actual, estimate));
CREATE OR REPLACE $scope MACRO mmer(actual, estimate) AS avg(mer(actual, estimate));
CREATE OR REPLACE $scope MACRO mdmer(actual, estimate) AS median(mer(actual, estimate));
CREATE OR REPLACE $scope MACRO mbre(actual, estimate) AS avg(bre(actual, estimate));
CREATE OR REPLACE $scope MACRO mdbre(actual, estimate) AS median(bre(actual, estimate));
CREATE OR REPLACE $scope MACRO pred(actual, estimate, level := 0.25) AS
    avg((mre(actual, estimate) <= level + 1e-12)::INTEGER);
CREATE OR REPLACE $scope MACRO bias(actual, estimate) AS avg(log_ratio(actual, estimate));
CREATE OR REPLACE $scope MACRO log_error(actual, estimate) AS avg(abs(log_ratio(actual, estimate)));
CREATE OR REPLACE $scope MACRO coverage(actual, low, high) AS avg(covered(actual, low, high)::INTEGER);
